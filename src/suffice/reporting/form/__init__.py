"""The page that ``suffice export`` writes: an interview that runs in the browser."""
