"""After the search: testing the best version on seeds, and then on data, that played no part in choosing it."""
