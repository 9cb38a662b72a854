"""Networks whose tables and arcs are fitted to predict the class.

The log posterior of a complete row is a sum of table entries, so fitting those is a logistic
regression. Adding a function of the features alone then makes the tables a joint distribution.

    learner                 the entry point of ``parameters="conditional"``
    deduplicated_rows       the distinct rows, and the likelihood with its derivatives
    basis_functions         the smooth functions of each feature
    design_matrix           the linear map from coefficients to scores
    prior, solver           the prior on the coefficients, and their posterior mode
    interactions            Bayes factors of candidate interactions
    arc_search              a graph that represents the significant interactions
    moralization            the further arcs that such a graph needs
    forward_selection       alternates the solver and the arc search
    monotone                refits the coefficients under monotonicity constraints
    junction_tree           propagation over the families that contain the class
    joint_distribution      converts scores to conditional probability tables
    missingness_smoothing   smooths the missing states of those tables
    model, records          the fitted model, and its records in a saved file

    attribute_weighting     ``NaiveBayes(weights="conditional")``
    term_weights            the bounded logistic regression that it shares with `ensemble`
"""
