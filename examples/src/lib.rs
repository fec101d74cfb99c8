//! The depot service. Its rules are the tags in `proto/depots.proto`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dv_compiler::{Diagnostics, Object, TypeValidator, Validator};
use tonic::{Request, Response, Status, Streaming};

use crate::api::depots_server::Depots;
use crate::api::{CreateDepotRequest, Depot, ImportDepotsResponse, UpdateDepotRequest};

/// The generated messages, client and server.
#[allow(missing_docs)]
pub mod api {
    tonic::include_proto!("depots.v1");
}

/// The rules that `build.rs` compiled.
pub fn validator() -> Result<Validator, Diagnostics> {
    Validator::new(dv_compiler::include_pack!())
}

/// Keeps depots in memory. The layer in front of it has validated every request.
#[derive(Debug)]
pub struct Store {
    rules: TypeValidator,
    depots: Mutex<HashMap<String, Depot>>,
}

impl Store {
    /// An empty store.
    pub fn new(validator: &Validator) -> Result<Self, Diagnostics> {
        // With the prefix, the handler names a field as the layer does: `depot.region`.
        let rules = validator.for_type("Depot")?.with_path_prefix("depot");
        Ok(Self { rules, depots: Mutex::default() })
    }

    fn depots(&self) -> MutexGuard<'_, HashMap<String, Depot>> {
        self.depots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn create(&self, request: CreateDepotRequest) -> Result<Depot, Status> {
        let depot = request.depot.unwrap_or_default();
        match self.depots().entry(depot.name.clone()) {
            Entry::Vacant(slot) => Ok(slot.insert(depot).clone()),
            Entry::Occupied(_) => Err(Status::already_exists(depot.name)),
        }
    }
}

#[tonic::async_trait]
impl Depots for Store {
    async fn create_depot(
        &self,
        request: Request<CreateDepotRequest>,
    ) -> Result<Response<Depot>, Status> {
        self.create(request.into_inner()).map(Response::new)
    }

    async fn update_depot(
        &self,
        request: Request<UpdateDepotRequest>,
    ) -> Result<Response<Depot>, Status> {
        let new = request.into_inner().depot.unwrap_or_default();
        let mut depots = self.depots();
        let stored = depots.get_mut(&new.name).ok_or_else(|| Status::not_found("no such depot"))?;
        // Only the handler knows the old value, so the rules for changes run here.
        self.rules.update(Object::message(&new), Object::message(stored))?;
        stored.clone_from(&new);
        Ok(Response::new(new))
    }

    async fn import_depots(
        &self,
        request: Request<Streaming<CreateDepotRequest>>,
    ) -> Result<Response<ImportDepotsResponse>, Status> {
        let (mut requests, mut created) = (request.into_inner(), 0);
        while let Some(request) = requests.message().await? {
            self.create(request)?;
            created += 1;
        }
        Ok(Response::new(ImportDepotsResponse { created }))
    }
}
