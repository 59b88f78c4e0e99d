package doctor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// A child is this program, playing a part for a check. It prints an empty line at each point
// that the doctor waits for, and ends with its input.
type child struct {
	cmd    *exec.Cmd
	input  io.Closer
	output io.Reader
}

// startChild starts the part that a "key=value" variable chooses, and waits for its first line.
func startChild(variable string) (*child, error) {
	own, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(own, "--doctor")
	cmd.Env = append(os.Environ(), variable)
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return nil, err
	}
	c := &child{cmd: cmd, input: input, output: output}
	if err := c.awaitLine(); err != nil {
		c.stop()
		return nil, fmt.Errorf("it ended at once: %w", err)
	}
	return c, nil
}

func (c *child) awaitLine() error {
	_, err := c.output.Read(make([]byte, 1))
	return err
}

func (c *child) stop() {
	_ = c.input.Close()
	_ = c.cmd.Wait()
}
