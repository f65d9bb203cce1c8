"""The explainers that Jethani et al. compare against."""
