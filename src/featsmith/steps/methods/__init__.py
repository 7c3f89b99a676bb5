"""The statistics and algorithms behind the steps. No step is defined here."""
