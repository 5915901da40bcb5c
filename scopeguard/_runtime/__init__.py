"""What programs need at run time. Nothing here imports the compiler."""
