"""The AutoBayes family: bagged members whose log scores are stacked."""
