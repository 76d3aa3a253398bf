//! Studies of random series, with posteriors that are known from long runs of independent particle filters.

use crate::references::Moments;
use crate::support::study;

pub struct Series {
    pub model: &'static str,
    /// Those before `[infer]`, with the rows left out.
    sections: &'static str,
    header: &'static str,
    /// A row for each unit of time, from 0.
    rows: &'static str,
    pub posterior: &'static Moments,
}

impl Series {
    /// Its `[infer]` section comes last.
    pub fn study(&self, seed: usize) -> String {
        let rows = self.rows.split_whitespace().enumerate();
        let rows: String = rows.map(|(time, row)| format!("{time},{row}\n")).collect();
        let data = format!("[data]\ntext = '''\nt,{}\n{rows}'''", self.header);
        study(
            self.model,
            &format!("seed = {seed}\n{data}\n{}\n[infer]", self.sections),
        )
    }
}

/// Great tits in Wytham Wood from 1960 (McCleery and Perrins, 1991).
pub const GREAT_TITS: Series = Series {
    model: "N(t + 1) = N*exp(r*(1 - N/K) + sigma*noise()); N(0) = 148
        r ~ lognormal(log(0.7), 0.7); K ~ lognormal(log(200), 0.5); sigma ~ lognormal(log(0.3), 0.7)
        observe pop ~ poisson(N)",
    sections: "",
    header: "pop",
    rows: "148 258 185 170 267 239 196 132 167 186 128 227 174 177 137 172 119 226 166 161 199 306 206 350 214 175 211",
    posterior: &[(0.729, 0.211), (199.3, 17.5), (0.269, 0.043)],
};

/// Boys in bed at a boarding school (BMJ, 1978).
pub const INFLUENZA: Series = Series {
    model: "S + I -> 2 I @ beta*S*I/763; I -> @ gamma*I; S(0) = 762; I(0) = 1
        beta ~ lognormal(log(2), 0.5); gamma ~ lognormal(log(0.5), 0.5)
        observe in_bed ~ negative_binomial(I + 0.1, 20)",
    sections: "start = -1\n[solver]\nreactions = 'jumps'",
    header: "in_bed",
    rows: "3 8 26 76 225 298 258 233 189 128 68 29 14 4",
    posterior: &[(1.898, 0.163), (0.505, 0.035)],
};

/// Thousands of pelts from 1900 (Hudson's Bay Company, in Hewitt, 1921).
pub const LYNX_HARE: Series = Series {
    model: "u' = alpha - beta*exp(v) + sigma*noise(); u(0) = log(30)
        v' = delta*exp(u) - gamma + sigma*noise(); v(0) = log(4)
        alpha ~ lognormal(log(0.6), 0.5); beta ~ lognormal(log(0.03), 0.5)
        gamma ~ lognormal(log(0.8), 0.5); delta ~ lognormal(log(0.03), 0.5)
        sigma ~ lognormal(log(0.2), 0.7)
        observe hare ~ lognormal(u, 0.15); observe lynx ~ lognormal(v, 0.15)",
    sections: "",
    header: "lynx,hare",
    rows: "4.0,30.0 6.1,47.2 9.8,70.2 35.2,77.4 59.4,36.3 41.7,20.6 19.0,18.1 13.0,21.4 8.3,22.0 9.1,25.4
        7.4,27.1 8.0,40.3 12.3,57.0 19.5,76.6 45.7,52.3 51.1,19.5 29.7,11.2 15.8,7.6 9.7,14.6
        10.1,16.2 8.6,24.7",
    posterior: &[(0.549, 0.067), (0.0274, 0.0033), (0.784, 0.084), (0.0240, 0.0027), (0.147, 0.032)],
};
