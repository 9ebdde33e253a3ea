"""Mesa's NIR, read from and written as `nir_print` text."""
