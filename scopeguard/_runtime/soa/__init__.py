"""Structure-of-arrays storage. `generated` loads without NumPy; the rest loads on first use."""
