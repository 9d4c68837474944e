use rollcast_document::{Node, Origin};

use super::shell::{Hook, read_hook, swallows_sigterm};
use super::workload::selects;
use super::{Environment, Workload};
use crate::Import;
use crate::samples::duration;

/// Each probe's name in Helm values and in a container.
pub(crate) const PROBES: [(&str, &str); 3] =
    [("readiness", "readinessProbe"), ("liveness", "livenessProbe"), ("startup", "startupProbe")];

fn kubernetes_default() -> Origin {
    Origin::label("Kubernetes default")
}

impl Workload<'_> {
    /// Writes the `kubernetes` block, the strategy, and the pod count at `replicas_path`.
    pub(crate) fn write(
        &self,
        replicas_path: &str,
        environment: &Environment,
        import: &mut Import,
    ) {
        import.name = Some(self.name().into());
        import.put(
            "kubernetes.kind",
            self.kind(),
            &self.object.get("kind").unwrap_or(self.object).origin,
        );
        self.write_replicas(replicas_path, import);
        let grace = "kubernetes.terminationGracePeriodSeconds";
        import.put(grace, 30, &kubernetes_default());
        import.copy(grace, self.template.at("spec.terminationGracePeriodSeconds"));
        self.write_controller(import);
        for (_, key) in PROBES {
            write_probe(key, self.container.get(key), &self.container.origin, import);
        }
        self.write_stop(environment, import);
        self.write_budget(import);
        self.write_start_times(import);
        for (kind, name) in &environment.unseen {
            let remedy = match *kind {
                "Secret" => "set by hand any setting that it holds".into(),
                _ => format!("kubectl get configmap {name} -o yaml"),
            };
            import.lacks(format!("the variables in the {kind} {name}"), remedy);
        }
        if Self::all(self.objects).len() > 1 {
            import
                .notes
                .push(format!("The workload is `{}`; --workload chooses another.", self.label()));
        }
    }

    fn write_replicas(&self, path: &str, import: &mut Import) {
        let scales_it = |scaler: &&Node| {
            scaler.text_at("spec.scaleTargetRef.name") == Some(self.name())
                && self.shares_namespace(scaler)
        };
        let scalers =
            ["HorizontalPodAutoscaler", "ScaledObject"].map(|kind| self.objects.of_kind(kind));
        let scaler = scalers.into_iter().flatten().find(scales_it);
        if self.is_pod() {
            import.put(path, self.pods().count(), &self.object.origin).because("pods counted");
        } else if let Some(scaler) = scaler {
            import
                .copy(path, scaler.at("status.currentReplicas").or(scaler.at("spec.minReplicas")));
            import.warn(
                &scaler.origin,
                "an autoscaler owns the pod count, so it may differ on the day",
            );
        } else if self.object.at("spec.selector").is_some() {
            import.put(path, 1, &kubernetes_default());
        }
        import.copy(path, self.object.at("spec.replicas"));
    }

    fn write_controller(&self, import: &mut Import) {
        let spec = |key: &str| self.object.get("spec")?.get(key);
        if self.is_pod() {
            let command =
                format!("kubectl get {} {} -o yaml", self.kind().to_lowercase(), self.name());
            return import.lacks_at(
                "rollout.strategy",
                "the controller's update strategy",
                command,
            );
        }
        import.copy("kubernetes.minReadySeconds", spec("minReadySeconds"));
        if self.kind() == "StatefulSet" {
            import.put("kubernetes.podManagementPolicy", "OrderedReady", &kubernetes_default());
            import.copy("kubernetes.podManagementPolicy", spec("podManagementPolicy"));
        }
        write_update_strategy(spec("updateStrategy").or_else(|| spec("strategy")), import);
    }

    fn write_stop(&self, environment: &Environment, import: &mut Import) {
        if let Some(hook) = self.container.at("lifecycle.preStop") {
            match read_hook(hook, environment) {
                Some(Hook::Sleep(seconds)) => {
                    import.put("kubernetes.preStop.sleep", duration(seconds), &hook.origin);
                }
                Some(Hook::ShutdownApi { unloads_per_second, force }) => {
                    let api = "kubernetes.preStop.shutdown_api";
                    import.put(
                        &format!("{api}.unloads_per_second"),
                        unloads_per_second,
                        &hook.origin,
                    );
                    import.put(&format!("{api}.force"), force, &hook.origin);
                }
                None => import.lacks_at(
                    "kubernetes.preStop",
                    format!("how long the preStop hook at {} takes", hook.origin),
                    "time it, and set kubernetes.preStop.sleep",
                ),
            }
        }
        if let Some(script) = self.script().filter(|s| s.text().is_some_and(swallows_sigterm)) {
            let path = format!("{}.app.on_sigterm", import.system.key());
            import.put(&path, "ignored", &script.origin).because("a shell is process 1");
            import.warn(
                &script.origin,
                "the shell swallows SIGTERM, so every stop ends in SIGKILL; \
                 start the application with `exec`, and without a pipe \
                 (some shells do so themselves: see /proc/1/comm in a pod)",
            );
        }
    }

    fn write_budget(&self, import: &mut Import) {
        let covers_it = |budget: &&Node| {
            self.shares_namespace(budget)
                && budget
                    .at("spec.selector")
                    .is_some_and(|selector| selects(selector, self.template))
        };
        if let Some(budget) = self.objects.of_kind("PodDisruptionBudget").find(covers_it) {
            for key in ["maxUnavailable", "minAvailable"] {
                let value = budget.get("spec").and_then(|spec| spec.get(key));
                import.copy(&format!("kubernetes.disruption_budget.{key}"), value);
            }
        }
    }
}

/// Writes a Deployment's `strategy` or a StatefulSet's `updateStrategy`.
pub(crate) fn write_update_strategy(strategy: Option<&Node>, import: &mut Import) {
    import.put("rollout.strategy", "rolling-update", &kubernetes_default());
    let Some(strategy) = strategy else { return };
    if let Some(kind) = strategy.get("type") {
        let name = match kind.text().unwrap_or_default().to_lowercase().as_str() {
            "rollingupdate" => "rolling-update",
            "ondelete" => "on-delete",
            "recreate" => "recreate",
            _ => return import.warn(&kind.origin, "Kubernetes has no such update strategy"),
        };
        import.put("rollout.strategy", name, &kind.origin);
    }
    for key in ["maxSurge", "maxUnavailable", "partition"] {
        let value = strategy.get("rollingUpdate").and_then(|rolling| rolling.get(key));
        import.copy(&format!("kubernetes.{key}"), value);
    }
}

/// Writes the probe under `key`. `absence` is where it would have been.
pub(crate) fn write_probe(key: &str, probe: Option<&Node>, absence: &Origin, import: &mut Import) {
    let path = |field: &str| format!("kubernetes.{key}.{field}");
    let Some(probe) = probe else {
        // Only Pulsar has a probe by default, and only this one.
        if key == "readinessProbe" && import.system == crate::System::Pulsar {
            import.put(&path("enabled"), false, absence).because("there is none");
        }
        return;
    };
    import.put(&path("initialDelaySeconds"), 0, &kubernetes_default());
    import.put(&path("periodSeconds"), 10, &kubernetes_default());
    let fields = [
        "initialDelaySeconds",
        "periodSeconds",
        "timeoutSeconds",
        "successThreshold",
        "failureThreshold",
    ];
    for field in fields {
        // The API server reads 0 as "use the default".
        import.copy(&path(field), probe.get(field).filter(|value| value.number() != Some(0.0)));
    }
}
