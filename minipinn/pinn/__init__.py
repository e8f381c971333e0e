"""Problems, conditions, training and solutions."""
