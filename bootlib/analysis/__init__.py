"""From predictions to tables with intervals. Functions of arrays, without torch."""
