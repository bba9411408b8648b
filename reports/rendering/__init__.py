"""Tables, figures and pages as text, whatever they show."""
