"""Functions of x that are integrals over other variables, with one mesh for all their queries.

`marginal` says what the queries ask of one. A `mixture` has the conditional of x in closed form,
so its mesh covers only the other variables. A `projection` has not, and its mesh covers the plane.
"""
