"""The evidence that the reference is right: manufactured solutions, closed forms and refinement studies."""
