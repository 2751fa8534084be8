package orders

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"testing"
)

type cluster struct{ Bootstrap, Control string }

// startCluster starts a cluster on free ports. It ends with the test, or with this process.
func startCluster(t *testing.T, flags ...string) cluster {
	t.Helper()
	serve := exec.Command("fencepost", "serve", "--port=0", "--json", "--until-stdin-closes")
	serve.Args = append(serve.Args, flags...)
	serve.Stderr = os.Stderr
	stdin, err := serve.StdinPipe()
	must(t, err)
	stdout, err := serve.StdoutPipe()
	must(t, err)
	must(t, serve.Start())
	t.Cleanup(func() {
		must(t, stdin.Close())
		must(t, serve.Wait())
	})
	var kafka cluster
	must(t, json.NewDecoder(stdout).Decode(&kafka))
	return kafka
}

// control sends a verb such as "fence" or "fault/add", and gives the answer.
func (kafka cluster) control(t *testing.T, verb string, fields map[string]any) []byte {
	t.Helper()
	body, err := json.Marshal(fields)
	must(t, err)
	response, err := http.Post(kafka.Control+"/api/"+verb, "application/json", bytes.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", verb, answer)
	}
	return answer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
