"""What users ask for, from start to end. The routes, Python and the command line all call these."""
