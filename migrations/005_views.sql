-- The stable interface, and who may see what of it. Its views and functions are in src/archive/sql.
CREATE SCHEMA audit;

CREATE TABLE archive.grants (
  role name NOT NULL,
  -- Null stands for every table, later ones included.
  table_id integer REFERENCES archive.tables,
  sees_values boolean NOT NULL
);
CREATE UNIQUE INDEX grants_role ON archive.grants (role, coalesce(table_id, 0), sees_values);
