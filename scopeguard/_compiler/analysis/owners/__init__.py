"""Affine locals: where they are made, what each mention means, and what has become of each."""
