"""The paper's tables: many training runs, scored side by side."""
