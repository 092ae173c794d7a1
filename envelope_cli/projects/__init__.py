"""Projects: many checks in one run, with one dossier."""
