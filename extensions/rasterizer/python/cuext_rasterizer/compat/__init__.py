"""Drop-ins for the packages named diff_gaussian_rasterization. Any of them can be used in one process."""
