"""Judge a panel in the measures of its own field, beside the panels that the field would use."""
