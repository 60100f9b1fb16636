"""A thin module per command. Words, colours and exit statuses live only here."""

import gc

# Before any import of a command: the default spends a tenth of a quick one on collecting.
gc.set_threshold(50_000)
