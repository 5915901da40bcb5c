"""Structure-of-arrays views: which names hold one, and where their columns can be looked up."""
