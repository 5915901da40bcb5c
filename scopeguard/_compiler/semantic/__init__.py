"""What a program means: its names, its values and where control can go."""
