"""The default's model: a penalised log-linear posterior, turned exactly into ordinary tables."""
