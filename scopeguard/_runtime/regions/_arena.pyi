from scopeguard._runtime.regions.inert import Region as Region
from scopeguard._runtime.regions.inert import enter_region as enter_region
from scopeguard._runtime.regions.inert import set_cap as set_cap
from scopeguard._runtime.regions.inert import set_enabled as set_enabled
from scopeguard._runtime.regions.inert import start_poisoning as start_poisoning
from scopeguard._runtime.regions.inert import stats as stats
from scopeguard._runtime.regions.inert import trim as trim
