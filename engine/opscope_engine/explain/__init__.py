"""Why a value is what it is: the trace of a right one, and the diagnosis of a wrong one."""
