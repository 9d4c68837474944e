//! The models by name. Beside the schema, no other file names one.

use rollcast_document::{Diagnostic, keys_of};
use rollcast_import::{Catalogue, System};
use rollcast_kafka::{Kafka, KafkaActions, KafkaProcedures};
use rollcast_pulsar::Pulsar;
use rollcast_pulsar::operations::{Precautions, PulsarActions, PulsarProcedures};
use rollcast_rollout::Simulation;

use crate::layers::Layers;
use crate::own_keys::{self, Vocabulary};

pub(crate) fn build(layers: &Layers<'_>) -> Result<Box<dyn Simulation>, Diagnostic> {
    own_keys::check(layers.settings, layers.system, &vocabularies())?;
    match layers.system {
        System::Pulsar => layers.plan::<Pulsar>(),
        System::Kafka => layers.plan::<Kafka>(),
    }
}

fn vocabularies() -> [Vocabulary; 2] {
    [
        Vocabulary {
            system: System::Pulsar,
            actions: keys_of::<PulsarActions>(),
            procedures: keys_of::<PulsarProcedures>(),
            on_delete: keys_of::<Precautions>(),
        },
        Vocabulary {
            system: System::Kafka,
            actions: keys_of::<KafkaActions>(),
            procedures: keys_of::<KafkaProcedures>(),
            on_delete: &[],
        },
    ]
}

pub(crate) fn catalogue() -> Catalogue {
    Catalogue {
        consumer_keys: rollcast_kafka::modelled_names(rollcast_kafka::Side::Consumer),
        server_keys: rollcast_kafka::modelled_names(rollcast_kafka::Side::Broker),
        broker_keys: rollcast_pulsar::modelled_keys().iter().copied().collect(),
        other_broker_keys: rollcast_pulsar::other_keys().collect(),
    }
}
