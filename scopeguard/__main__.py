import sys

from scopeguard._cli.main import main

sys.exit(main())
