"""Live views. Python draws them and holds their state; view.js only shows the drawing, hovers, and reports clicks."""
