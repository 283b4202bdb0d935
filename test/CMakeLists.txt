# `lit build/test` runs every test, and `lit build/test/passes` one directory.
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
