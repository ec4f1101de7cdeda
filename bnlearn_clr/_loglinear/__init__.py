"""The default classifier: a penalised log-linear posterior, turned exactly into ordinary tables."""
