"""Results in other people's formats: masks, boxes, and the evaluation servers' submissions."""
