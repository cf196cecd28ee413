"""SWE-bench Pro: reads dataset rows and RHO's input files, and converts each row into a Harbor task."""
