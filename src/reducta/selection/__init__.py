"""The attributes that hold on new rows, judged by a graded similarity."""
