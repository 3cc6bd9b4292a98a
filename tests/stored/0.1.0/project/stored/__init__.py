"""A package whose wheel, lock and installed copy were stored by cuext 0.1.0."""
