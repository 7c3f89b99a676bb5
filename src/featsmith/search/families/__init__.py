"""The families of features that the search proposes. Each screens its candidates and offers the best few."""
