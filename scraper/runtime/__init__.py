"""Running a typed program as flows on trio."""
