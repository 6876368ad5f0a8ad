# Headless: it only lists the pods for Prometheus, the unready ones too.
apiVersion: v1
kind: Service
metadata: {{- include "delta-audit.metadata" (dict "root" .) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "delta-audit.selectorLabels" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ .Values.listen.port }}, targetPort: metrics, protocol: TCP }
