"""Can this bit be true? Nothing here knows of rules or licences."""
