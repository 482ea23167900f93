"""What a reduct is for: rules, classifiers, validation and reports."""
