"""Models with continuous variables: GaussianBayes and conditional linear Gaussian networks."""
