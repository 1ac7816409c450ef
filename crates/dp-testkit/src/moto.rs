//! moto: a stand-in for the AWS services that MinIO lacks.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::process::{RunFolder, ServerProcess};
use crate::tools::{MOTO, interpreter};

/// Secrets Manager, SSM, KMS, STS and S3 on `127.0.0.1`. At first it accepts any keys.
#[derive(Debug)]
pub struct Moto {
    process: ServerProcess,
    _folder: RunFolder,
}

impl Moto {
    /// The region in which [`Self::call`] acts.
    pub const REGION: &str = "us-east-1";

    /// Starts a server and waits until it is ready.
    pub fn start() -> Self {
        Self::try_start().expect("moto starts")
    }

    fn try_start() -> Result<Self> {
        let python = interpreter(&MOTO.installed()?);
        let folder = RunFolder::new(MOTO.name())?;
        let process = ServerProcess::start(&folder, "Running on http://", |port| {
            let mut moto = Command::new(&python);
            moto.args(["-m", "moto.server", "--host", "127.0.0.1", "--port", &port.to_string()])
                .env_clear()
                .env("HOME", folder.path())
                .env("AWS_EC2_METADATA_DISABLED", "true");
            Ok(moto)
        })?;
        Ok(Self { process, _folder: folder })
    }

    /// The Python that moto runs in, which has botocore.
    pub fn python() -> Command {
        Command::new(interpreter(&MOTO.installed().expect("moto is installed")))
    }

    /// `http://127.0.0.1:port`.
    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.process.port())
    }

    /// Calls an operation of a JSON service, such as `kms` and `TrentService.Encrypt`.
    pub fn call(&self, service: &str, target: &str, input: &Value) -> Value {
        let request = self
            .request(service, "application/x-amz-json-1.1")
            .with_header("X-Amz-Target", target)
            .with_body(input.to_string());
        let reply = send(request).expect("moto accepts the call");
        serde_json::from_str(&reply).expect("moto answers in JSON")
    }

    /// Makes moto check signatures and policies from now on, so [`Self::call`] no longer works.
    ///
    /// Returns the access key and the secret key of a user who may do everything.
    pub fn demand_keys(&self) -> (String, String) {
        let iam = |action: &str| self.post_form("iam", &format!("UserName=etl&Action={action}"));
        let statement = r#"{"Effect":"Allow","Action":"*","Resource":"*"}"#;
        let policy = format!(r#"{{"Version":"2012-10-17","Statement":[{statement}]}}"#);
        iam("CreateUser");
        iam(&format!("PutUserPolicy&PolicyName=all&PolicyDocument={policy}"));
        let keys = iam("CreateAccessKey");
        let switch = minreq::post(format!("{}/moto-api/reset-auth", self.endpoint()));
        send(switch.with_body("0").with_timeout(60)).expect("moto starts to check keys");
        let element = |name| keys.split(['<', '>']).skip_while(|tag| *tag != name).nth(1);
        let pair = element("AccessKeyId").zip(element("SecretAccessKey"));
        pair.map(|(access, secret)| (access.into(), secret.into())).expect("moto issues a key")
    }

    /// Posts an encoded form to a query service, such as `iam`, and returns the XML reply.
    pub fn post_form(&self, service: &str, form: &str) -> String {
        let request = self.request(service, "application/x-www-form-urlencoded").with_body(form);
        send(request).expect("moto accepts the form")
    }

    /// Creates the bucket, or stores the object, at `/BUCKET` or `/BUCKET/KEY`. Unlike MinIO and
    /// like AWS, moto holds `a//b`, and a key that is also the folder of others.
    pub fn put(&self, path: &str, body: &str) {
        let request = minreq::put(format!("{}{path}", self.endpoint())).with_body(body);
        send(Self::signed(request, "s3", "text/plain")).expect("moto stores it");
    }

    /// From now on checks signatures and IAM policies, so the calls above no longer work.
    pub fn enforce_iam(&self) {
        let request = minreq::post(format!("{}/moto-api/reset-auth", self.endpoint()));
        let request = request.with_header("Content-Type", "text/plain").with_body("0");
        send(request.with_timeout(60)).expect("moto switches its checks on");
    }

    fn request(&self, service: &str, content_type: &str) -> minreq::Request {
        Self::signed(minreq::post(self.endpoint()), service, content_type)
    }

    fn signed(request: minreq::Request, service: &str, content_type: &str) -> minreq::Request {
        // moto finds the service and the region in the signature's scope, and checks nothing else.
        let scope = format!("rig/20300101/{}/{service}/aws4_request", Self::REGION);
        let signature =
            format!("AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0");
        request
            .with_header("Authorization", signature)
            .with_header("Content-Type", content_type)
            .with_timeout(60)
    }
}

fn send(request: minreq::Request) -> Result<String> {
    let response = request.send()?;
    let text = response.as_str()?;
    ensure!(response.status_code == 200, "status {}: {text}", response.status_code);
    Ok(text.to_owned())
}
