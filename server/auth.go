package server

// TEMPORARY: its owner overwrites this file.

func (s *Server) authorize(rq *request) error { return nil }

func (rq *request) seesTopic(name string) bool { return true }

func (rq *request) allow(action, name string) error { return nil }

func (rq *request) sees(action, name string) bool { return true }
