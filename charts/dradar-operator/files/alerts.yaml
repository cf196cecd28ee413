groups:
  - name: dradar-operator
    rules:
      - alert: DRadarOperatorAbsent
        expr: absent(dradar_upload_attempts_total)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The operator is not running. Finished task Pods lose their results after taskPods.resultWaitSeconds.
      - alert: DRadarEvidenceStoreFailing
        expr: sum(dradar_tasks{state="Blocked:EvidenceStoreFailed"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Task results cannot be written to the evidence store. Check its free space and availability.
      - alert: DRadarTasksBlocked
        expr: sum by (namespace, state) (dradar_tasks{state=~"Blocked:.*", state!="Blocked:Queued"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Tasks in {{ $labels.namespace }} are {{ $labels.state }}."
      - alert: DRadarTasksHalted
        expr: sum by (namespace, state) (dradar_tasks{state=~"Halted:.*"}) > 0
        labels: {severity: info}
        annotations:
          summary: "Tasks in {{ $labels.namespace }} are {{ $labels.state }} and require a user action."
