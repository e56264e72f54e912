"""Sentences, tables, figures and the page. They display Results, and estimate nothing."""
