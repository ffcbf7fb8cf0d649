"""Networks, data sets, recipes, evaluation and export."""
