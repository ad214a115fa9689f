"""`autoimprove sql`: a project's queries, timed and compared on a throwaway database."""
