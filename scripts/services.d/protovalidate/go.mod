module protovalidate-cases

go 1.25.8

tool github.com/bufbuild/protovalidate/tools/protovalidate-conformance

require (
	buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go v1.36.12-20260825204119-511051f7f437.2
	google.golang.org/protobuf v1.36.12
)

require (
	github.com/bufbuild/protovalidate/tools v1.2.0 // indirect
	github.com/spf13/pflag v1.0.10 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)
