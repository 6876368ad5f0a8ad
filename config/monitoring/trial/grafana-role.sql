SELECT 'CREATE ROLE grafana LOGIN PASSWORD ''trial''' WHERE to_regrole('grafana') IS NULL \gexec
SELECT audit.grant_monitor('grafana');
